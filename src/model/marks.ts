import type { DeclaredAppChart, Marks } from './appchart.ts';

/** The marks that an apply writes, but for the manifest's digest, which only the target knows. */
export function marksFor(declared: DeclaredAppChart, { owner, commit }: { owner?: string; commit?: string }): Marks {
  return {
    owner: owner ?? '',
    source: declared.source,
    commit,
    digest: declared.chart?.digest,
    keep: declared.keep,
    versionOf: declared.versionOf,
    labelKeys: Object.keys(declared.labels).sort(),
    annotationKeys: Object.keys(declared.annotations).sort(),
  };
}
