import { withWayOut } from './problem.ts';
import { suggest } from './wording.ts';

export type FileKind = 'file' | 'folder' | 'link' | 'other';

export interface FolderEntry {
  name: string;
  kind: FileKind;
}

/**
 * The files of the work tree or of one commit, which both go by the work tree's absolute paths. Only `realPath` follows
 * links. A read that fails throws. All of it is synchronous: for small files that is several times faster.
 */
export interface RepositoryFiles {
  list(folder: string): FolderEntry[];
  /** Undefined when nothing is there. */
  kindOf(path: string): FileKind | undefined;
  /** Undefined when it leads to nothing. */
  realPath(path: string): string | undefined;
  size(file: string): number;
  read(file: string): Buffer;
  /** Whether git leaves the path out: it is ignored, or in another checkout. It is still listed, and can be read. */
  isIgnored(path: string): boolean;
  /** Only for speed: reads these files and folders together. With `names`, it reads no file's content. */
  preload(paths: readonly string[], what?: 'names'): void;
  /** The files with uncommitted changes, among those that were read so far and those that were deleted. */
  changed(): string[];
  /** For a commit, the work tree, which holds the generated files. */
  workTree?: RepositoryFiles;
  /** The same files as a checkout holds them, which is how releases before 0.3.0 read them. */
  checkedOut?: RepositoryFiles;
}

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
  /** Neither a `.git` nor the user named the root, so a run from another folder may have another one. */
  isRootGuessed?: boolean;
  /** The nearest folder with a `.git`, from `directory` up. */
  gitFolder?: string;
  files: RepositoryFiles;
  environments?: Environments;
}

export interface EnvironmentSettings {
  /** It takes only what the lock records. */
  pinned: boolean;
  /** Set when `chartsync.yaml` gives this environment an owner. */
  owner?: string;
}

/** The environments that `chartsync.yaml` declares. There is at least one. */
export interface Environments {
  /** Holds that file and the lock, and all overlays lie below it. Absolute. */
  folder: string;
  byName: ReadonlyMap<string, EnvironmentSettings>;
}

export const ENVIRONMENT_NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;

export const LOCK_FILE = 'chartsync.lock';

/** Why `name` is no environment of the repository, with the next step. Undefined when it is one. */
export function describeUnknown(environments: Environments | undefined, name: string): string | undefined {
  if (!environments)
    return withWayOut(
      `there is no environment ${name}`,
      'declare it in a chartsync.yaml in the scanned folder or above it',
    );
  if (environments.byName.has(name)) return undefined;
  return withWayOut(`chartsync.yaml declares no environment ${name}`, suggest(name, [...environments.byName.keys()]));
}

export function isPinned(environments: Environments | undefined, name: string | undefined): boolean {
  return environments?.byName.get(name ?? '')?.pinned ?? false;
}

export function isYamlName(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

/** Whether the text declares an AppChart at the top level, even if it is misspelt in case or does not parse. */
export function mentionsSpec(text: string): boolean {
  const kind = /^(?<indent>[ \t]*)["']?kind["']?\s*:\s*["']?AppChart["']?\s*(,|#.*)?$/im.exec(text);
  if (kind?.groups?.indent === '') return true;
  // JSON, a flow mapping, or a document that is indented as a whole.
  return /^\s*(---\s*)?(\{\s*)?["']?apiVersion["']?\s*:\s*["']?application\.epinio\.io\/v1["']?[\s,]+["']?kind["']?\s*:\s*["']?AppChart\b/i.test(
    text.replace(/^[ \t]*#.*/gm, ''),
  );
}
