import type { Lock } from './target.ts';

/** A deploy that was sent, and whose end nobody has seen. */
export interface SentDeploy {
  /** The revision of the app's Helm release before it. */
  revision: number;
  /** By the API server's clock, in milliseconds since 1970. */
  sentAt: number;
}

/** Keeps other rollouts out. It carries the deploys that are under way over to the next holder. */
export interface RolloutLock extends Lock {
  /** Whether another run held it when this one asked. */
  readonly waited: boolean;
  /** By `namespace/name`, also those of earlier holders. */
  readonly sent: ReadonlyMap<string, SentDeploy>;
  /** The API server's clock at its last reply. */
  now(): number;
  /** Resolves once the cluster has stored it, and throws if the lock is lost. */
  noteSent(app: string, revision: number): Promise<void>;
  /** Never throws: the next holder sees from the release that the deploy has ended. */
  noteEnded(app: string): Promise<void>;
}
