import { UserError } from '../model/problem.ts';

export type WaveSize = { apps: number } | { percent: number };

export function parseWaves(text: string): WaveSize[] {
  return text.split(',').map((item) => {
    const [, apps, percent] = /^\s*(?:(\d{1,9})|(\d{1,3}(?:\.\d+)?)\s*%)\s*$/.exec(item) ?? [];
    if (Number(apps) > 0) return { apps: Number(apps) };
    if (Number(percent) > 0 && Number(percent) <= 100) return { percent: Number(percent) };
    const accepted = 'give counts from 1 and shares up to 100%, with commas between them, such as 1,5,25%';
    throw new UserError(`--waves cannot be ${JSON.stringify(text)}; ${accepted}`);
  });
}

/** `wave` counts from 1. The last size repeats, and a share of the `total` is rounded up. */
export function sizeOfWave(sizes: readonly WaveSize[], wave: number, total: number): number {
  const size = sizes[Math.min(wave, sizes.length) - 1] ?? { apps: 1 };
  return 'apps' in size ? size.apps : Math.max(1, Math.ceil((size.percent * total) / 100));
}

/** The wave of each of `total` apps. */
export function waveNumbers(sizes: readonly WaveSize[], total: number): number[] {
  const numbers: number[] = [];
  for (let wave = 1; numbers.length < total; wave++) {
    numbers.push(...Array<number>(Math.min(sizeOfWave(sizes, wave, total), total - numbers.length)).fill(wave));
  }
  return numbers;
}
