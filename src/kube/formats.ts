// The forms that the API server demands of text. To the server, an empty text is the same as none.
import { isIP } from 'node:net';
import { parseQuantity } from './objects.ts';
import { badField, type FieldFault } from './violation.ts';

interface Format {
  /** Completes "is not …". */
  what: string;
  advice: string;
  accepts(text: string): boolean;
  maxLength?: number;
}

function format(what: string, advice: string, form: RegExp | Format['accepts'], maxLength?: number): Format {
  return { what, advice, maxLength, accepts: form instanceof RegExp ? (text) => form.test(text) : form };
}

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const DOMAIN = `${LABEL}(\\.${LABEL})*`;
const WORD = '[A-Za-z0-9]([-\\w.]*[A-Za-z0-9])?';
const whole = (pattern: string) => new RegExp(`^(${pattern})$`);

const LOWER_CASE = 'keep to lower-case letters, digits and inner "-"';
const WORD_SIGNS = 'keep to letters, digits and inner "-", "_" and "."';
const POD_FIELDS =
  "metadata\\.(name|namespace|uid|(labels|annotations)\\['.+'\\])|spec\\.(nodeName|serviceAccountName|host)|status\\.(host|pod)IPs?";

const MACRO = /^@(yearly|annually|monthly|weekly|daily|midnight|hourly|every [-+]?(\d*\.?\d+(ns|us|µs|ms|s|m|h))+)$/;
/** The lowest and highest number of each field of a schedule, and the names that count from the lowest. */
const SCHEDULE_FIELDS: [number, number, string?][] = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, 'jan feb mar apr may jun jul aug sep oct nov dec'],
  [0, 6, 'sun mon tue wed thu fri sat'],
];

function isSchedule(text: string): boolean {
  if (text.startsWith('@')) return MACRO.test(text);
  const fields = text.trim().toLowerCase().split(/\s+/);
  const isValid = ([lowest, highest, names = '']: (typeof SCHEDULE_FIELDS)[number], index: number) =>
    (fields[index] ?? '')
      .split(',')
      .filter(Boolean)
      .every((range) => {
        const [isRange, from, to = from, step = '1'] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/(\d+))?$/.exec(range) ?? [];
        const numberOf = (word = `${lowest}`) =>
          names.split(' ').includes(word) ? lowest + names.split(' ').indexOf(word) : Number(word);
        return (
          isRange &&
          Number(step) > 0 &&
          lowest <= numberOf(from) &&
          numberOf(from) <= numberOf(to) &&
          numberOf(to) <= highest
        );
      });
  return fields.length === SCHEDULE_FIELDS.length && SCHEDULE_FIELDS.every(isValid);
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const FORMATS = {
  name: format('a valid name', LOWER_CASE, whole(DOMAIN), 253),
  'short-name': format('a valid name', LOWER_CASE, whole(LABEL), 63),
  'service-name': format('a valid name', `start with a letter, and ${LOWER_CASE}`, whole(`(?=[a-z])${LABEL}`), 63),
  'port-name': format(
    'a port name',
    'do not quote a number, and keep a name to lower case',
    /^(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/,
    15,
  ),
  host: format(
    'a host name',
    'leave out any scheme, port and path',
    (text) => whole(`(\\*\\.)?${DOMAIN}`).test(text),
    253,
  ),
  ip: format('an IP address', 'write something like 10.0.0.1', (text) => isIP(text) !== 0),
  cidr: format('a range of addresses', 'write something like 10.0.0.0/8', /^\s*[\d.:a-fA-F]+\/\d+\s*$/),
  'label-key': format(
    'a valid key',
    `${WORD_SIGNS}, at most 63, after an optional domain and "/"`,
    whole(`(${DOMAIN}/)?(?=.{1,63}$)${WORD}`),
  ),
  'label-value': format('a label value', WORD_SIGNS, whole(WORD), 63),
  'data-key': format('a valid key', 'keep to letters, digits, "-", "_" and "."', /^(?!\.\.|\.$)[-\w.]+$/, 253),
  'env-name': format("a variable's name", 'keep to printable ASCII without "="', /^[ -<>-~]+$/),
  'pod-field': format(
    'a field that a variable can take',
    'use one such as metadata.name or status.podIP',
    whole(POD_FIELDS),
  ),
  'relative-path': format(
    'a relative path',
    'leave out any leading "/" and any ".."',
    (text) => !/^\/|(^|\/)\.\.(\/|$)/.test(text),
  ),
  image: format('an image', 'leave out the spaces', /^\S+$/),
  percent: format('a number or a percentage', 'do not quote a number', /^\d+%$/),
  schedule: format('a schedule', 'write five fields, such as "0 3 * * *", with Sunday as 0', isSchedule),
  'time-zone': format('a time zone', 'write something like Europe/Berlin', isTimeZone),
  header: format("a header's name", 'keep to letters, digits and "-"', /^[-A-Za-z0-9]+$/),
  'file-field': format(
    'a field that a volume can take',
    'use one such as metadata.labels, or a variable',
    /^metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)$/,
  ),
  base64: format('base64', 'pipe it through b64enc', (text) => {
    const signs = text.replace(/[\r\n]/g, '');
    return signs.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(signs);
  }),
  quantity: format(
    'a quantity',
    'write something like 512Mi or 100m, and pipe a large number through int',
    (text) => parseQuantity(text) >= 0,
  ),
};

export type FormatName = keyof typeof FORMATS;

export function formatFault(name: FormatName, text: string): FieldFault | undefined {
  const { what, advice, accepts, maxLength = Infinity } = FORMATS[name];
  if (text === '' && name !== 'quantity') return undefined;
  if (!accepts(text)) return badField([], `is not ${what}`, advice);
  if (text.length <= maxLength) return undefined;
  return badField([], `is longer than ${maxLength} characters`, 'shorten it with trunc', 'length');
}
