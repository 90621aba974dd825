/** @module-tag slow */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

test('a benchmark can delete the secrets of the one before it, however soon after their last change', async ({
  signal,
}) => {
  const names = ['scale-secret-sync', 'crowded'];
  const args = ['run', '-s', 'bench', '--', '--json', '--size', '0.01', ...names];
  const { stdout } = await promisify(execFile)('npm', args, { signal });
  const { results, failed } = JSON.parse(stdout);
  expect([results.map(({ name }) => name), failed]).toEqual([names, []]);
});
