import { randomUUID } from 'node:crypto';
import { MAX_ARCHIVE_BYTES } from '../../model/chart.ts';
import { UserError } from '../../model/problem.ts';

export interface Upload {
  contentType: string;
  body: Buffer;
}

/** The multipart form of a push. `FormData` would turn each line break of a description into CRLF. */
export function chartUpload(fields: Record<string, string>, archive: Buffer): Upload {
  const boundary = randomUUID();
  const part = (name: string) => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const texts = Object.entries(fields).map(([name, value]) => `${part(name)}\r\n\r\n${value}\r\n`);
  const head = Buffer.from(
    `${texts.join('')}${part('file')}; filename="chart.tgz"\r\nContent-Type: application/gzip\r\n\r\n`,
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  const excess = head.length + archive.length + tail.length - MAX_ARCHIVE_BYTES;
  if (excess > 0) {
    throw new UserError(
      `the chart and its description are ${excess} bytes over the 32 MiB that Epinio takes in a push`,
      'leave files out with .helmignore',
    );
  }
  return { contentType: `multipart/form-data; boundary=${boundary}`, body: Buffer.concat([head, archive, tail]) };
}
