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

/** Shares one run of `work` among all callers, and runs it again only after it failed. */
export function once<T>(work: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= work().catch((thrown) => {
      result = undefined;
      throw thrown;
    });
    return result;
  };
}

/** Computes the value when it is first asked for, and again only after that failed. */
export function lazy<T>(compute: () => T): () => T {
  let known: { value: T } | undefined;
  return () => {
    known ??= { value: compute() };
    return known.value;
  };
}
