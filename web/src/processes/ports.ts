/** Reads ports as people type them, such as `5432, 6379`. */
export function portsIn(text: string): number[] {
  const words = text.split(/[\s,;]+/).filter(Boolean);
  const bad = words.find((word) => !/^\d{1,5}$/.test(word) || Number(word) < 1 || Number(word) > 65535);
  if (bad) throw new Error(`“${bad}” is not a port. Give numbers from 1 to 65535.`);
  return [...new Set(words.map(Number))];
}
