import { UserError } from '../../model/problem.ts';

/** One spelling for each server, without `/api/v1`. Undefined when the text is no http or https URL. */
export function baseUrl(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return undefined;
  return `${url.origin}${url.pathname.replace(/(\/api\/v1)?\/*$/, '')}`;
}

/** Never quotes the text, in which a password may have been typed. */
export function readEpinioUrl(text: string): string {
  const base = baseUrl(text);
  if (!base) throw new UserError('--epinio-url is not an http or https URL; write it as https://epinio.example.com');
  const { username, password } = new URL(text);
  if (username || password) {
    throw new UserError(
      '--epinio-url holds credentials; put them in CHARTSYNC_EPINIO_USER and CHARTSYNC_EPINIO_PASSWORD',
    );
  }
  return base;
}
