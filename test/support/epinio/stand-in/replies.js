export const OK = { status: 'ok' };

/** An error that the server answers with, as one entry for each title. Any other error is a 500. */
export function refuse(httpStatus, ...titles) {
  return Object.assign(new Error(titles[0]), { httpStatus, titles });
}

export const notFound = (kind, name) => refuse(404, `${kind} '${name}' does not exist`);

/** As Go's `omitempty` does. */
export function withoutEmpty(object) {
  const isEmpty = (value) => !value || (value !== true && Object.keys(value).length === 0);
  return Object.fromEntries(Object.entries(object).filter(([, value]) => !isEmpty(value)));
}

export function jsonOf({ body }) {
  try {
    return JSON.parse(body);
  } catch (error) {
    throw refuse(400, error.message);
  }
}
