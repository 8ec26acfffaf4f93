import { PredefinedNetworkConditions, type Viewport } from "puppeteer-core";

const agent = (system: string, product: string) =>
  `Mozilla/5.0 (${system}) AppleWebKit/537.36 (KHTML, like Gecko) ${product}`;

export interface Visitor {
  userAgent: string;
  viewport: Viewport;
  /** Null for an unthrottled link. */
  network: (typeof PredefinedNetworkConditions)["Slow 4G"] | null;
}

const DESKTOP = { width: 1280, height: 800 };
const PHONE = { width: 390, height: 800, isMobile: true, hasTouch: true };

export const VISITORS: [Visitor, ...Visitor[]] = [
  {
    userAgent: agent("Macintosh; Intel Mac OS X 10_15_7", "Chrome/156.0.0.0 Safari/537.36"),
    viewport: DESKTOP,
    network: null,
  },
  {
    userAgent: agent("Linux; Android 10; K", "Chrome/156.0.0.0 Mobile Safari/537.36"),
    viewport: PHONE,
    network: PredefinedNetworkConditions["Fast 4G"],
  },
  {
    userAgent: agent("Windows NT 10.0; Win64; x64", "Chrome/156.0.0.0 Safari/537.36 Edg/156.0.0.0"),
    viewport: DESKTOP,
    network: null,
  },
  {
    userAgent: agent("Linux; Android 10; K", "SamsungBrowser/29.0 Chrome/136.0.0.0 Mobile Safari/537.36"),
    viewport: PHONE,
    network: PredefinedNetworkConditions["Slow 4G"],
  },
];
