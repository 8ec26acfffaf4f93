import { expect, test } from "vitest";
import { stillFailing } from "../../../dashboard/views/overview/failures.ts";

const at = (minutes) => minutes * 60_000;
const failure = (part, minutes, count = 1) => ({ part, cause: `at ${minutes}`, count, lastAt: at(minutes) });

test("a part is degraded by its latest failure, and only for a while", () => {
  const failures = [
    failure("cache", 34),
    failure("cache", 0, 9),
    failure("cache", 30),
    failure("images", 10),
  ];
  expect(stillFailing(failures, [], at(40))).toEqual([failure("cache", 34, 9)]);
  expect(stillFailing(failures, [], at(50))).toEqual([]);
});

test("a feed is degraded until a fetch works, however long that takes", () => {
  const failures = [failure("feeds", 34)];
  expect(stillFailing(failures, [{ list: "drop", checkedAt: at(35) }], at(36))).toEqual([]);
  expect(stillFailing(failures, [{ list: "drop", checkedAt: at(34), error: "500" }], at(90))).toEqual([
    { ...failure("feeds", 34), cause: "drop: 500" },
  ]);
});
