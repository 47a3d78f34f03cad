const BOOLEANS = new Map([
  ...['1', 't', 'T', 'true', 'True', 'TRUE'].map((text) => [text, true]),
  ...['0', 'f', 'F', 'false', 'False', 'FALSE'].map((text) => [text, false]),
]);

/** Go's `strconv.ParseFloat`. */
function floatOf(text) {
  if (/^([+-]?inf(inity)?|nan)$/i.test(text))
    return /nan/i.test(text) ? Number.NaN : Number(`${/^-?/.exec(text)}Infinity`);
  const [, sign, whole, fraction = '', power] =
    /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i.exec(
      text.replace(/(?<=^[+-]?0x[\w.]*)(?<=[\da-fx])_(?=[\da-f])/gi, ''),
    ) ?? [];
  const plain = text.replace(/(?<=\d)_(?=\d)/g, '');
  let value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : undefined;
  if (power) value = Number(`${sign}1`) * Number.parseInt(whole + fraction, 16) * 2 ** (power - 4 * fraction.length);
  return Number.isFinite(value) ? value : undefined;
}

function integerOf(text) {
  const fits = /^[+-]?\d+$/.test(text) && BigInt(text) >= -(2n ** 63n) && BigInt(text) < 2n ** 63n;
  return fits ? Number(text) : undefined;
}

/** The typed value of an app's setting. Throws with Epinio's words. */
export function typedSetting(name, text, { type, minimum, maximum, enum: allowed = [] }) {
  const fail = (cause) => {
    throw new Error(`setting "${name}": ${cause}`);
  };
  if (type === 'string')
    return allowed.length === 0 || allowed.includes(text) ? text : fail(`illegal string "${text}"`);
  if (type === 'bool') return BOOLEANS.get(text) ?? fail(`expected boolean, got "${text}"`);
  if (type !== 'integer' && type !== 'number') fail(`bad spec: unknown type "${type}"`);
  const value = (type === 'integer' ? integerOf(text) : floatOf(text)) ?? fail(`expected ${type}, got "${text}"`);
  const bound = (given, kind) => floatOf(given) ?? fail(`bad spec: bad ${kind} "${given}"`);
  if (minimum && value < bound(minimum, 'minimum')) fail(`out of bounds, "${text}" too small`);
  if (maximum && value > bound(maximum, 'maximum')) fail(`out of bounds, "${text}" too large`);
  return value;
}

/** The check that comes before a change is saved. */
export function settingIssues(settings = {}, declared = {}) {
  return Object.entries(settings).flatMap(([name, text]) => {
    if (!Object.hasOwn(declared, name)) return [`setting "${name}": not known`];
    try {
      typedSetting(name, text, declared[name]);
      return [];
    } catch (error) {
      return [error.message];
    }
  });
}
