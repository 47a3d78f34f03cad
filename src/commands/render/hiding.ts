// Keeps spec.values, an app's settings and rendered Secrets out of what is printed.

import { type Release, releaseName } from '../../epinio/release.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { type Data, isMap, mapValues } from '../../lib/data.ts';
import type { Chart } from '../../model/chart.ts';
import { pick } from '../../model/records.ts';
import { escapeRegExp, HIDDEN, vocabularyOf } from '../../report/vocabulary.ts';

/** The keys that are no secret: those of `chartsync/public-values`, and the settings that the user has just typed. */
export type PublicKeys = Record<'chartConfig' | 'userConfig', readonly string[]>;

export interface Hiding {
  secrets: string[];
  /** The release with `HIDDEN` for each secret. */
  shown: Release;
  /** Releases without the secrets. Whatever they render is safe to print. */
  decoys: Release[];
}

export function hidingOf(release: Release, publicKeys: PublicKeys): Hiding {
  const parts = ['chartConfig', 'userConfig'] as const;
  const split = parts.map((part) => ({
    part,
    open: pick(release[part], (key) => publicKeys[part].includes(key)),
    secret: pick(release[part], (key) => !publicKeys[part].includes(key)),
  }));
  const replacedBy = (standIn?: string): Release => ({
    ...release,
    ...Object.fromEntries(
      split.map(({ part, open, secret }) => [part, { ...(standIn && mapValues(secret, () => standIn)), ...open }]),
    ),
  });
  const secrets = split.flatMap(({ secret }) => Object.values(secret).map(String));
  // A chart may insist on a value, or refuse one that it does not know.
  return { secrets, shown: replacedBy(HIDDEN), decoys: secrets.length > 0 ? [replacedBy(), replacedBy('hidden')] : [] };
}

/** As `urlquery` writes it. Its escapes are numbers, which could pass for the chart's own. */
function queryEscaped(text: string): string {
  const percents = (char: string) => Buffer.from(char).toString('hex').replace(/../g, '%$&');
  return text.replace(/[^\w .~-]/gu, percents).replaceAll(' ', '+');
}

/** Rids a text of the secrets, and of every word that a template could have made from one. */
export function maskerOf(chart: Chart, { secrets, shown }: Hiding): (text: string) => string {
  const known = [JSON.stringify(shown), releaseName(shown.epinio.appName)];
  const maskWords = vocabularyOf([chart], known).masker(secrets);
  // The vocabulary knows only words. One sign alone is more likely a separator or a path than a secret.
  const signs = secrets.map((secret) => secret.trim()).filter((secret) => /^[^\p{L}\p{N}]{2,}$/u.test(secret));
  const escaped = secrets.map(queryEscaped).filter((form, index) => form !== secrets[index]);
  const forms = [...signs, ...escaped].sort((a, b) => b.length - a.length).map(escapeRegExp);
  const pattern = new RegExp(forms.join('|') || '(?!)', 'i');
  return (text) => text.split(pattern).map(maskWords).join(HIDDEN);
}

/** Replaces each key, and each line of each scalar. `place` is the keys that lead to it. */
function mapTexts(value: unknown, place: string, change: (text: string, place: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, place, change));
  if (isMap(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item], index) => {
        const shown = change(key, `${place}:key`);
        // Two hidden keys must not become one.
        return [shown === key ? key : `${shown}-${index + 1}`, mapTexts(item, `${place}.${key}`, change)];
      }),
    );
  }
  const text = String(value);
  const shown = text
    .split('\n')
    .map((line) => change(line, place))
    .join('\n');
  return shown === text ? value : shown;
}

function withoutSecretData(body: Data): Data {
  const isData = (key: string) => body.kind === 'Secret' && (key === 'data' || key === 'stringData');
  return mapValues(body, (value, key) => (isData(key) && isMap(value) ? mapValues(value, () => HIDDEN) : value));
}

/** The objects come from the real values, so that each `if` goes the way that it would. `safe` came from the decoys. */
export function hideIn(objects: KubeObject[], safe: KubeObject[], mask: (text: string) => string): KubeObject[] {
  const seen = new Set<string>();
  for (const { kind, body } of safe) {
    mapTexts(body, kind, (text, place) => {
      seen.add(`${place}\0${text}`);
      return text;
    });
  }
  const show = (text: string, place: string) => (seen.has(`${place}\0${text}`) ? text : mask(text));
  return objects.map((object) => ({
    ...object,
    body: mapTexts(withoutSecretData(object.body), object.kind, show) as Data,
  }));
}
