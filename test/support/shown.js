// Compares a command's output with what the manual shows of it.

/** An ellipsis stands for the rest of its line or, on a line of its own, for any lines. */
export function asShown(text) {
  const literal = (line) => line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replaceAll('…', '.*');
  const lines = text.trimEnd().split('\n');
  return new RegExp(
    `^${lines.map((line) => (line.trim() === '…' ? '(?:.*\n)*' : `${literal(line)}\n`)).join('')}`,
    'm',
  );
}
