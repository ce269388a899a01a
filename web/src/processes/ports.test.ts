import { expect, test } from "vitest";
import { portsIn } from "./ports";

test("ports are read as people type them", () => {
  expect([portsIn(" 5432,6379; 5432\n80 "), portsIn(" ")]).toEqual([[5432, 6379, 80], []]);
  for (const bad of ["0", "65536", "1e3", "0x50", "80.5", "-1", "db:5432"]) expect(() => portsIn(bad)).toThrow(bad);
});
