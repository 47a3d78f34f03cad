import type { Environments } from './environments.ts';

export interface Repository {
  /** Source paths and problems are relative to this. Absolute and free of symlinks, like the two below. */
  root: string;
  /** Symlinks and `file://` paths may not leave this. */
  boundary: string;
  /** The folder to scan. */
  directory: string;
  /** `directory` relative to `root`, with forward slashes; `.` for the root itself. */
  scope: string;
  /** The root folder's name, which names a chart that fills the whole repository. */
  name: string;
  isGit: boolean;
  environments?: Environments;
}
