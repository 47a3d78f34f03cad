// Which of a live AppChart's values must not go into git. A wrong "yes" costs one edit of the spec, and a wrong "no" a
// leak, so a doubtful value counts as a credential.
import { fromBase64 } from '../../model/bytes.ts';
import { looksLikeToken } from '../../options/misplaced.ts';

/** These count inside a longer word too, as in `PGPASSWORD`. */
const CREDENTIAL =
  /passw(or)?d|passphrase|secret|token|credential|(api|access|private|license) ?key|connection ?string/;
const CREDENTIAL_WORD =
  /\b(pass|pwd?|creds?|dsn|salt|pepper|psk|pat|hmac|bearer|htpasswd)\b|\b(keys?|auth|authorization)$/;
/** The last word says that the value is only about a credential, as in `tlsSecretName`. */
const ABOUT_A_CREDENTIAL = /\b(names?|ref|file|path|dir|header|length|ttl|type|endpoint|enabled|policy)$/;
/** Kubernetes' own words for what is no secret. */
const WELL_KNOWN = /\b((topology|label|toleration|taint|selector|annotation|public) keys?|(pull|existing) secrets?)$/;
const DIGEST_KEY = /\b(sha\d*|digest|checksum|commit|revision|tag|version|image)$/;

const CREDENTIAL_FORMS = [
  /PRIVATE KEY( BLOCK)?-----/,
  // A login in a URL, or in a database's address.
  /:\/\/([^\s/:@]*:\S+|[^\s/:@]{16,})@|^[\w.-]+:[^\s/@]+@(tcp\(|[\w.-]+[:/]\w*\/)/,
  /\b(Bearer|Basic) [\w+/=.-]{12,}/,
  /\beyJ[\w-]{8,}\.[\w-]+\./,
  /\b(gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(live|test)_|sk-|npm_|AIza|SG\.|hv[sb]\.)[\w.-]{16,}/,
  /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
  /hooks\.slack\.com\/|discord(app)?\.com\/api\/webhooks\/|\.webhook\.office\.com\/|[?&](sig|signature)=/i,
];
/** `name=value` or `name: value`, as in a connection string, a query, JSON or a whole file of settings. */
const ENTRY = /(?<![\w.-])([\w.-]+)["']?[ \t]*[:=][ \t]*(?=["']?([^\s"',;&]*))/g;

/** `dbPassword` and `DB_PASSWORD` give `db password`. */
function splitWords(key: string): string {
  return key
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, ' ')
    .replace(/[^a-z\d]+/gi, ' ')
    .toLowerCase();
}

function namesCredential(key: string, value: string): boolean {
  const words = splitWords(key).replace(/[ \d]+$/, '');
  if (/^(true|false|)$/i.test(value.trim()) || ABOUT_A_CREDENTIAL.test(words) || WELL_KNOWN.test(words)) return false;
  return CREDENTIAL.test(words) || CREDENTIAL_WORD.test(words);
}

/** Whether a text of any kind, such as a URL or a file, has a credential in it. */
export function holdsCredential(text: string): boolean {
  return (
    CREDENTIAL_FORMS.some((form) => form.test(text)) ||
    // By itself, `key` is a field of tolerations and selectors.
    [...text.matchAll(ENTRY)].some(([, key = '', value = '']) => key !== 'key' && namesCredential(key, value))
  );
}

export function isCredential(key: string, value: string): boolean {
  const text = value.trim();
  const isRandom = looksLikeToken(text.replaceAll('/', ''))
    ? !/^\/|\w\.\w+\//.test(text)
    : /^[\da-f]{32,}$/i.test(text);
  return (
    namesCredential(key, text) ||
    holdsCredential(text) ||
    (/^[\w+/=\s]{16,}$/.test(text) && holdsCredential(fromBase64(text))) ||
    (isRandom && !DIGEST_KEY.test(splitWords(key)))
  );
}
