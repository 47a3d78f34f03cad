import type { Log, Secrets } from '../model/runtime.ts';
import { redact, renderJson } from './redact.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';
export type LogFields = Record<string, string | number | undefined>;

export interface JsonLog extends Log {
  record(level: LogLevel, message: string, fields?: LogFields): void;
}

/** One JSON object on each line: `time`, `level`, `message`, and the fields of the event. */
export function createJsonLog(write: (line: string) => void, secrets: Secrets, verbose: boolean): JsonLog {
  const record: JsonLog['record'] = (level, message, fields) => {
    if (level === 'debug' && !verbose) return;
    write(renderJson(redact({ time: new Date().toISOString(), level, message, ...fields }, secrets), 0));
  };
  return {
    record,
    debug: (message) => record('debug', message),
    info: (message) => record('info', message),
    warn: (message) => record('warn', message),
    progress() {},
    phase: (_title, work) => work(),
  };
}
