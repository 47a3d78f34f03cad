// The files that Helm parses whenever it loads a chart. Templates are not among them.
import { error, messageOf, type Problem, ProblemError, warning } from '../model/problem.ts';
import { assertMapOrEmpty, assertNotUtf16, parseHelmDocuments } from './helm-yaml.ts';
import { assertHelmSyntax } from './yaml-syntax.ts';

function checkSchema(bytes: Buffer, file: string): void {
  assertNotUtf16(bytes, file);
  const text = bytes.toString();
  try {
    JSON.parse(text);
  } catch (thrown) {
    const position = /at position (\d+)/.exec(messageOf(thrown))?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
    const message = 'not valid JSON, which Helm requires; look for a comment, or a missing or trailing comma';
    throw new ProblemError(error('values-schema', message, { file, line }));
  }
}

function checkYaml(name: string, bytes: Buffer, file: string): Problem[] {
  const [first, ...later] = parseHelmDocuments(bytes, file);
  assertHelmSyntax(bytes, file);
  const isValues = name === 'values.yaml';
  for (const document of first ? [first, ...(isValues ? later : [])] : []) assertMapOrEmpty(document, file);
  const second = later.find(({ value }) => value !== null);
  if (!second) return [];
  const place = { file, line: second.lineOf([]) };
  if (isValues) {
    return [warning('yaml', 'Helm 3 stops at the --- above this line, and Helm 4 reads on; remove it', place)];
  }
  const message = 'Helm stops at the --- above this line, as it reads one document only; remove it';
  return [(first?.value === null ? error : warning)('yaml', message, place)];
}

/** `name` is the path in its own chart. Throws a `ProblemError` when the file does not parse. */
export function checkParsedFile(name: string, bytes: Buffer, file: string): Problem[] {
  if (name === 'values.schema.json') checkSchema(bytes, file);
  return /^(values\.yaml|(Chart|requirements)\.(yaml|lock))$/.test(name) ? checkYaml(name, bytes, file) : [];
}
