export function isYamlName(path: string): boolean {
  return /\.ya?ml$/i.test(path);
}

/** Whether the text declares an AppChart at the top level, even if it is misspelt in case or does not parse. */
export function mentionsSpec(text: string): boolean {
  const kind = /^(?<indent>[ \t]*)["']?kind["']?\s*:\s*["']?AppChart["']?\s*(,|#.*)?$/im.exec(text);
  if (kind?.groups?.indent === '') return true;
  // JSON, a flow mapping, or a document that is indented as a whole.
  return /^\s*(---\s*)?(\{\s*)?["']?apiVersion["']?\s*:\s*["']?application\.epinio\.io\/v1["']?[\s,]+["']?kind["']?\s*:\s*["']?AppChart\b/i.test(
    text.replace(/^[ \t]*#.*/gm, ''),
  );
}
