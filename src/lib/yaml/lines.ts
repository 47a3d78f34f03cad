import { EVENT_ID, type Event, getScalarValue } from 'js-yaml';

export type YamlPath = readonly PropertyKey[];

interface YamlEntry {
  offset: number;
  children: Map<string, YamlEntry>;
}

function outline(text: string, events: readonly Event[]): YamlEntry {
  let next = 0;
  const more = () => next < events.length && events[next]?.type !== EVENT_ID.POP;

  function read(): YamlEntry {
    const event = events[next++];
    const children = new Map<string, YamlEntry>();
    if (!event || event.type === EVENT_ID.POP) return { offset: -1, children };
    if (event.type === EVENT_ID.SCALAR) return { offset: event.valueStart, children };
    if (event.type === EVENT_ID.ALIAS) return { offset: event.anchorStart, children };
    while (more()) {
      const first = events[next];
      const entry = read();
      if (event.type !== EVENT_ID.MAPPING) children.set(String(children.size), entry);
      else
        children.set(first?.type === EVENT_ID.SCALAR ? getScalarValue(text, first) : '', {
          ...read(),
          offset: entry.offset,
        });
    }
    next++;
    if (event.type === EVENT_ID.DOCUMENT) return children.get('0') ?? { offset: -1, children };
    return { offset: event.start, children };
  }

  const documents = new Map<string, YamlEntry>();
  while (more()) documents.set(String(documents.size), read());
  return { offset: 0, children: documents };
}

/** Finds lines by path, whose first step is the document's index. The work is put off until a line is asked for. */
export function lineFinder(text: string, events: readonly Event[]): (path: YamlPath) => number {
  let root: YamlEntry | undefined;
  return (path) => {
    root ??= outline(text, events);
    let entry = root;
    for (const step of path) {
      const child = entry.children.get(String(step));
      if (!child || child.offset < 0) break;
      entry = child;
    }
    return text.slice(0, entry.offset).split('\n').length;
  };
}
