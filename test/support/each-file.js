import { Server } from 'node:net';
import { afterAll, expect, vi } from 'vitest';
import { stopKeptChartServers } from './chart-server.js';
import './secure-contexts.js';

if (expect.getState().testPath.includes('/test/unit/')) {
  vi.spyOn(Server.prototype, 'listen').mockImplementation(() => {
    throw new Error('a unit test must not start a server; move it to test/integration');
  });
}

// The next file runs in this process too.
afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
  return stopKeptChartServers();
});
