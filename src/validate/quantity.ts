const QUANTITY = /^(?=.)([-+]?\d*\.?\d*)(?:([eE][-+]?\d+)|([numkMGTPE])|([KMGTPE])i)?$/;

/** A quantity such as `1.5Gi` or `100m`, as a number. NaN when it is none. */
export function amountOf(quantity: unknown): number {
  const [, digits, exponent = '', decimal, binary] = QUANTITY.exec(String(quantity ?? 0).trim()) ?? [];
  if (binary) return Number(digits) * 1024 ** ' KMGTPE'.indexOf(binary);
  const amount = Number(`${digits}${exponent}`) * 1000 ** ('num kMGTPE'.indexOf(decimal ?? ' ') - 3);
  // Fifteen digits, so that 700m is exactly 0.7.
  return Number(amount.toPrecision(15));
}
