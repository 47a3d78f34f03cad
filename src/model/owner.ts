/** An owner that still holds a URL, as the first release recorded a remote that it could not take apart. */
const WHOLE_URL = /^(?:local\/|[\w+-]+\/:).*?[a-z][a-z\d+.-]+:\/(?:.*@)?([^/:?#@]+)(?::\d*)?([^?#]*).*$/s;

/** Where a host serves one repository under two paths: the other spelling, and the one that counts. */
const SPELLINGS: readonly (readonly [RegExp, string])[] = [
  [WHOLE_URL, '$1$2'],
  [/^(?:www\.|altssh\.)(github\.com|gitlab\.com|bitbucket\.org)\//, '$1/'],
  // Bitbucket Server, over HTTPS. On GitLab, scm would be a group.
  [/^(?!local\/|gitlab)([^/]+)(?:\/bitbucket|\/stash|\/git)?\/scm(\/[^/]+\/[^/]+)$/, '$1$2'],
  [/^vs-ssh\.visualstudio\.com\/v3\//, 'dev.azure.com/'],
  [/^([^./]+)\.visualstudio\.com\/(?:defaultcollection\/)?/, 'dev.azure.com/$1/'],
];

/** The one name for all spellings of an owner, old marks included. It holds no login. */
export function canonicalOwner(owner: string): string {
  return SPELLINGS.reduce((text, [spelling, canonical]) => text.replace(spelling, canonical), owner);
}

export function sameOwner(a: string, b: string): boolean {
  return a === b || canonicalOwner(a) === canonicalOwner(b);
}
