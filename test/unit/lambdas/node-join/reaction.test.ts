import { expect, test } from 'vitest';
import { MAX_LAUNCHES } from '../../../../lambdas/node-join/limits.ts';
import { stopAfter } from '../in-memory.ts';
import { account, MINUTE } from './account.ts';

test("once EC2 has found an instance by its minute, a sweep reads none of the day's older launches", async () => {
  const it = account();
  it.launch(5000, 120 * MINUTE);
  await it.look();
  expect(it.described).toBeLessThan(1010);

  Object.assign(it, { now: it.now + MINUTE, calls: [], described: 0 });
  it.launch(1);
  await it.look();
  expect([it.count('open'), it.described]).toEqual([1, 1]);
  expect(it.calls.filter((name) => name === 'DescribeInstances')).toHaveLength(1);
});

test.each(['matches nothing', 'is refused'])(
  'if a wildcard after the minute %s, launches are found by their day, every five minutes',
  async (minuteWildcard) => {
    const it = Object.assign(account(), { minuteWildcard, now: Date.UTC(2030, 0, 2, 0, 2) });
    it.launch(1, 10 * MINUTE);
    await it.look();
    expect(it.count('open')).toBe(1);

    it.launch(1);
    Object.assign(it, { now: it.now + 4 * MINUTE, described: 0 });
    await it.look();
    expect(it.described).toBe(0);
    it.now += MINUTE;
    await it.look();
    expect([it.count('open'), it.count('settled')]).toEqual([1, 1]);
  },
);

test('after an outage, sweeps that have time for two calls each find every launch', async () => {
  const it = account();
  it.launch(1);
  await it.look();
  it.now += 6 * 60 * MINUTE;
  for (let minutes = 5; minutes < 360; minutes += 10) it.launch(1, minutes * MINUTE);
  expect(await it.sweepThrough(() => stopAfter(it, 2, 'DescribeInstances'))).toBeGreaterThan(10);
  await it.sweepThrough();
  expect([it.count('open'), it.count('settled')]).toEqual([0, 37]);
});

test.each(['matches', 'matches nothing'])(
  'if a wildcard after the minute %s, sweeps that have time for one page each read on to the last',
  async (minuteWildcard) => {
    const it = Object.assign(account(), { minuteWildcard });
    it.launch(3500, 0, 'another');
    it.launch(1);
    await it.sweepThrough(() => stopAfter(it, 1, 'DescribeInstances'));
    expect(it.count('open')).toBe(1);
    expect(it.described).toBeLessThan(4600);
  },
);

test('a search does not read on past launches that it had no time to record', async () => {
  const it = account();
  it.launch(1500);
  it.launch(1500, 0, 'another');
  await it.sweepThrough(() => stopAfter(it, 1, 'DescribeInstances'));
  expect(it.count('open')).toBe(1500);
});

test('a search starts again if EC2 no longer takes its token', async () => {
  const it = account();
  it.launch(1500, 0, 'another');
  it.launch(1);
  await it.look(undefined, stopAfter(it, 3, 'DescribeInstances'));
  expect(it.count('open')).toBe(0);
  it.expiredTokens = 1;
  await it.look();
  expect([it.expiredTokens, it.count('open')]).toEqual([0, 1]);
});

test('recording that runs out of time stops, and the next sweep records the rest', async () => {
  const it = account();
  it.launch(900);
  const { later } = await it.look(undefined, stopAfter(it, 1, 'Put'));
  expect(it.count('open')).toBeLessThan(600);
  expect(later).toContainEqual({ hint: { kind: 'sweep' }, delaySeconds: 0 });
  await it.look();
  expect(it.count('open')).toBe(900);
});

test('looks that run out of time settle some launches each, and in the end all', async () => {
  const it = account();
  it.launch(100, 2 * MINUTE);
  await it.look();
  expect(await it.sweepThrough(() => stopAfter(it, 1, 'GetNode'))).toBe(5);
  expect([it.count('open'), it.count('settled')]).toEqual([0, 100]);
});

test('launches that wait for their look are not read again by each look before it', async () => {
  const it = account();
  it.launch(2000);
  await it.sweepThrough();
  Object.assign(it, { now: it.now + 2 * MINUTE, calls: [] });
  await it.sweepThrough();
  expect(it.count('settled')).toBe(2000);
  expect(it.calls.filter((name) => name === 'Get').length).toBeLessThan(1550);
});

test('past the limit, new launches wait with a finding, and are followed once there is room', async () => {
  const it = account();
  it.launch(MAX_LAUNCHES + 10);
  await it.sweepThrough();
  const [id] = it.launch(1);
  await it.look([{ kind: 'instance', id }]);
  expect(it.count('open')).toBe(MAX_LAUNCHES);
  expect((await it.look()).findings).toMatchObject([
    { code: 'too-large', summary: expect.stringMatching(`${MAX_LAUNCHES + 11} .* ${MAX_LAUNCHES} `) },
  ]);

  it.now += 30 * MINUTE;
  for (let sweep = 0; sweep < 3; sweep++) await it.sweepThrough();
  expect(it.count('settled')).toBe(MAX_LAUNCHES + 11);
  expect((await it.look()).findings).toEqual([]);
});

test('too-large stands between two searches by day, and ends with the first that finds room for all', async () => {
  const it = Object.assign(account(), { minuteWildcard: 'matches nothing' });
  it.launch(1000);
  await it.sweepThrough();
  it.now += 5 * MINUTE;
  it.launch(MAX_LAUNCHES + 1001);
  const tooLarge = [];
  for (let minutes = 0; minutes <= 20; minutes++, it.now += MINUTE)
    tooLarge.push((await it.look()).findings.some(({ code }) => code === 'too-large'));
  expect(tooLarge.filter((stands, i) => stands !== tooLarge[i - 1])).toEqual([true, false]);
});

test('a search that has time for one page does not read on past launches that wait for room', async () => {
  const it = account();
  it.launch(MAX_LAUNCHES + 10);
  it.launch(1500, 0, 'another');
  await it.sweepThrough();
  for (let sweep = 0; sweep < 6; sweep++) {
    const { findings } = await it.look(undefined, stopAfter(it, 1, 'DescribeInstances'));
    expect(findings).toMatchObject([{ code: 'too-large' }]);
  }
});
