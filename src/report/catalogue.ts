// The page that tells developers which AppCharts there are.
import { pick } from '../model/records.ts';
import { readSetting, type Setting, type SettingNote } from '../model/setting.ts';
import { code, paragraphs, prose, table } from './markdown-text.ts';
import { plainLine, type Redacted } from './redact.ts';

/** It holds no `spec.values` and no location, since either can hold a secret. */
export interface CatalogueEntry {
  name: string;
  version?: string;
  shortDescription: string;
  description: string;
  settings: (Setting & SettingNote & { name: string })[];
}

export interface Catalogue {
  environment?: string;
  entries: CatalogueEntry[];
}

type Described = CatalogueEntry['settings'][number];

/** Quotes show what code alone would not: an empty text, or the spaces at its ends. */
function literal(text: string): string {
  return code(text === '' || text.trim() !== text ? JSON.stringify(text) : text);
}

/** Only the limits that Epinio enforces for the type. */
function allowed({ type, minimum, maximum, enum: choices = [] }: Setting): string {
  if (type === 'bool') return '`true`, `false`';
  if (type === 'string') return choices.map(literal).join(', ') || 'any';
  if (minimum && maximum) return `${code(minimum)} to ${code(maximum)}`;
  if (minimum) return `at least ${code(minimum)}`;
  return maximum ? `at most ${code(maximum)}` : 'any';
}

function settingsTable(settings: Described[]): string {
  const columns: Record<string, (setting: Described) => string> = {
    Setting: ({ name }) => code(name),
    Type: ({ type }) => type,
    Allowed: allowed,
    Description: ({ description = '' }) => prose(description),
    Example: ({ example }) => (example ? literal(example) : ''),
  };
  const used = pick(columns, (_title, cell) => settings.some(cell));
  return table(used, settings);
}

/** Epinio's CLI reads the flag as a line of CSV, and splits each field at its first `=`. */
function chartValueFlag(setting: Described): string[] {
  const { name, example } = setting;
  if (!example || name.includes('=') || 'refused' in readSetting({ [name]: setting }, name, example)) return [];
  const pair = `${name}=${example}`;
  // A pasted control character would act on the terminal.
  if (plainLine(pair) !== pair || pair.includes('\t')) return [];
  const field = /[",]/.test(pair) ? `"${pair.replaceAll('"', '""')}"` : pair;
  return [`--chart-value ${/^\w[\w./:=@+-]*$/.test(field) ? field : `'${field.replaceAll("'", "'\\''")}'`}`];
}

function section({ name, version, shortDescription, description, settings }: CatalogueEntry): string {
  const push = ['epinio push --name my-app --app-chart', name, ...settings.flatMap(chartValueFlag)].join(' ');
  return paragraphs(
    `## ${code(name)}`,
    ...(description || shortDescription).split(/\n\s*\n/).map(prose),
    version && `Chart version: ${code(version)}`,
    `\`\`\`sh\n${push}\n\`\`\``,
    settings.length > 0 ? settingsTable(settings) : 'It has no settings.',
  );
}

export function renderCatalogue({ environment, entries }: Redacted<Catalogue>): string {
  const overview: Record<string, (entry: CatalogueEntry) => string> = {
    AppChart: ({ name }) => `[${code(name)}](#${name.replaceAll('.', '')})`,
    Summary: ({ shortDescription }) => prose(shortDescription),
  };
  const page = paragraphs(
    `# Application charts${environment ? ` in ${code(environment)}` : ''}`,
    'Choose a chart with `--app-chart`, and give each setting that you need as `--chart-value NAME=VALUE`.',
    entries.length > 0 ? table(overview, entries) : 'There are none.',
    ...entries.map(section),
  );
  return `${page}\n`;
}
