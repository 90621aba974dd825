import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { inject } from 'vitest';

/** CDK removes its own output folder on a normal exit, which a test worker never reaches. */
export function newApp() {
  const outdir = mkdtempSync(join(inject('scratch'), 'cdk-'));
  return new App({ outdir, context: { 'aws:cdk:disable-asset-staging': true } });
}
