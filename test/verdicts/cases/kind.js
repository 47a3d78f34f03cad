/**
 * Cases of one kind, listed under what the real deploy is expected to do; the test holds each to that. A member is an
 * edit, or a case as `sceneOf` takes it.
 */
export function kind(title, byTruth) {
  return Object.entries(byTruth).flatMap(([expected, members]) =>
    Object.entries(members).map(([name, member]) => ({
      kind: title,
      name,
      expected,
      ...(typeof member === 'function' ? { change: member } : member),
    })),
  );
}
