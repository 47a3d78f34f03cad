import { afterAll, vi } from 'vitest';

// The next file runs in this process too.
afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
});
