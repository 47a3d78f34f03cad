// An app's own names give way to placeholders, so that apps which change alike get the same text.
import { type Release, releaseName } from '../render/release.ts';
import { escapeRegExp } from '../render/vocabulary.ts';

const HASH = /(?<![a-z0-9])(?:([a-z0-9-]{1,30})-)?((?=\d*[a-f])(?=[a-f]*\d)[a-f0-9]{8,})(?![a-z0-9])/g;

/** `isLiteral` tells text that stands in the chart. An app named `http` is not what a port of that name refers to. */
export function generalizer({ namespace, epinio }: Release, isLiteral: (text: string) => boolean) {
  const { appName, routes } = epinio;
  const named: [string, string][] = [
    ...routes.flatMap(({ id, domain, path }): [string, string][] => [
      [id, '<route>'],
      [domain, '<domain>'],
      [path, '<path>'],
    ]),
    [namespace, '<namespace>'],
    [appName, '<app>'],
    [releaseName(appName), '<release>'],
  ];
  const placeholders = new Map(named.filter(([name]) => /\w/.test(name) && !isLiteral(name)));
  const forms = [...placeholders.keys()]
    .sort((a, b) => b.length - a.length)
    .map((name) => `${name.startsWith('/') ? '' : '(?<![A-Za-z0-9])'}${escapeRegExp(name)}(?![A-Za-z0-9])`);
  const names = new RegExp(forms.join('|') || '(?!)', 'g');
  const stem = appName.replace(/[^a-z0-9-]/g, '').slice(0, 12);

  /** Epinio's charts name an object by a cut-off text that starts with the app's name, and that text's hash. */
  function withoutHash(found: string, prefix: string | undefined, hash: string): string {
    if (isLiteral(hash) || placeholders.has(found) || placeholders.has(hash)) return found;
    if (prefix === undefined) return '<hash>';
    const start = prefix.indexOf(stem, prefix.startsWith(`r${stem}`) ? 1 : 0);
    return `${start < 0 ? prefix : `${prefix.slice(0, start)}<name>`}-<hash>`;
  }

  return (text: string) => text.replace(HASH, withoutHash).replace(names, (name) => placeholders.get(name) ?? name);
}
