// The beacon with `attribution = false`.
import { type MetricType, onCLS, onFCP, onINP, onLCP, onTTFB } from "web-vitals";
import { quietly } from "./quietly.ts";
import { start } from "./start.ts";

quietly(() => start<MetricType>([onLCP, onCLS, onINP, onFCP, onTTFB]))();
