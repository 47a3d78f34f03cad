import { expect, test, vi } from 'vitest';
import { createTerminalLog } from '../../../src/cli/output.ts';
import { createSecrets } from '../../../src/lib/secrets.ts';

/** What a slow phase with progress and a warning writes. */
async function writtenTo(isTTY) {
  vi.useFakeTimers();
  let written = '';
  const log = createTerminalLog({ isTTY, write: (text) => (written += text) }, createSecrets(), false);
  await log.phase('Plan', async () => {
    vi.advanceTimersByTime(10_000);
    log.progress('Reading AppCharts', 1, 4);
    log.warn('look here');
  });
  vi.useRealTimers();
  return written;
}

test('a log that is no terminal gets no progress', async () => {
  expect(await writtenTo(false)).toBe('warning: look here\n');
});

test('a terminal gets progress on one line, which is cleared', async () => {
  expect(await writtenTo(true)).toBe('\rPlan…\x1b[K\rReading AppCharts: 1 of 4\x1b[K\r\x1b[Kwarning: look here\n');
});
