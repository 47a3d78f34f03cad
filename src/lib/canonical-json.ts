import { byText } from '../model/records.ts';
import { isMap } from './data.ts';

/** JSON that does not depend on the order of keys, so that equal values have one text in every release. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, part) =>
    isMap(part) ? Object.fromEntries(Object.entries(part).sort(byText(([key]) => key))) : part,
  );
}
