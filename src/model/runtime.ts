export type ProcessEnv = Readonly<Record<string, string | undefined>>;

/** Implementations hide secrets and disarm control characters, so callers pass text as it came. */
export interface Log {
  debug(message: string): void;
  info(message: string): void;
  warn(message: string): void;
  progress(task: string, done: number, total: number): void;
  phase<T>(title: string, work: () => Promise<T>): Promise<T>;
}

/** Every credential that is read or derived is added here before it is used. */
export interface Secrets {
  add(secret: string | undefined): void;
  redact(text: string): string;
}

/** The process around a run. Entry points build it; nothing else reads `process`. */
export interface Runtime {
  env: ProcessEnv;
  cwd: string;
  log: Log;
  secrets: Secrets;
  /** A kubeconfig that the Action got as text, and that must stay off the disk. Options name it by `path`, where no file is. */
  kubeconfigInput?: { path: string; text: string };
  /** Aborted on SIGINT or SIGTERM: start nothing new. */
  stopping: AbortSignal;
  /** Aborted shortly after `stopping`: give up the requests and programs that are still under way. */
  signal: AbortSignal;
}
