// Rules about the chart as a whole.
import { gzipSync } from 'node:zlib';
import { mentions } from '../../lib/data.ts';
import { MIB } from '../../lib/sizes.ts';
import { actionsOf } from '../../render/templates.ts';
import { chartFinding, type Finding } from '../../validate/finding.ts';
import type { Subject } from './subject.ts';

/** Helm keeps the chart's own files and the rendered objects in one Secret, as base64 of gzipped JSON. */
export function* checkReleaseSize({ chart, objects }: Subject): Iterable<Finding> {
  const files = [...chart.files].filter(([path]) => !path.startsWith('charts/'));
  const stored = files.map(([path, bytes]) => bytes.toString(path === 'values.yaml' ? 'utf8' : 'base64'));
  const release = JSON.stringify([stored, objects.map(({ body }) => body)]);
  const fits = (bytes: number) => (bytes * 4) / 3 <= MIB;
  if (fits(Buffer.byteLength(release)) || fits(gzipSync(release).length)) return;
  const [largest] = files.sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  const fact = 'the release does not fit the Secret of 1 MiB that Helm stores it in';
  yield chartFinding('release-size', { fact, advice: `shrink ${largest}, or list it in .helmignore` });
}

export const NOT_FOR_EPINIO = chartFinding('epinio-values', {
  fact: 'this chart never reads .Values.epinio, so it cannot run an app',
  advice: 'leave it out with --ignore, or start an application chart with chartsync init',
});

/** A packed subchart can read the values unseen, which the app's image in the output would show. */
export function ignoresEpinio({ chart, objects, release }: Subject): boolean {
  const bodies = objects.map(({ body }) => body);
  if (mentions(bodies, release.epinio.imageURL)) return false;
  return !actionsOf(chart).some(({ text }) => /(?<![\w-])epinio(?![\w-]|\.io)/.test(text));
}
