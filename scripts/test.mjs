// Runs the end-to-end tests, and the rest in the processor time that those leave. Arguments go to vitest.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';

function vitest(...selection) {
  return [process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...selection, ...process.argv.slice(2)];
}

function inFront([command, ...args]) {
  return spawn(command, args, { stdio: 'inherit' });
}

/** Its output comes in one piece, when it ends. */
function behind([command, ...args]) {
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'pipe'] });
  setPriority(child.pid, constants.priority.PRIORITY_BELOW_NORMAL);
  const output = [];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => output.push(chunk));
  return child.on('close', () => process.stdout.write(Buffer.concat(output)));
}

const jobs = {
  'npm run check': behind(['npm', 'run', '-s', 'check']),
  'the unit tests': behind(vitest('--project=unit', '--project=templates')),
  'the end-to-end tests': inFront(vitest('--project=e2e', '--tagsFilter=!slow')),
};
const children = Object.values(jobs);
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => children.map((child) => child.kill(signal)));

const endings = await Promise.all(children.map((child) => once(child, 'close')));
const names = Object.keys(jobs);
const failed = names.filter((_, index) => endings[index][0] !== 0);
console.log(
  failed.length > 0 ? `Failed, with the output above: ${failed.join(', ')}.` : `Passed: ${names.join(', ')}.`,
);
process.exitCode = Math.min(failed.length, 1);
