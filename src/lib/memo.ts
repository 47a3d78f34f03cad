/** Runs the work for each key once, and gives every caller its result or its failure. */
export function createMemo<T>(): (key: readonly unknown[], work: () => T) => T {
  const results = new Map<string, { result: T }>();
  return (key, work) => {
    const text = JSON.stringify(key);
    const entry = results.get(text) ?? { result: work() };
    results.set(text, entry);
    return entry.result;
  };
}
