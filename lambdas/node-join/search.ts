// Asks EC2 for the launches of a span of time. Its filter knows no ranges, only wildcards, and AWS documents a
// wildcard only after the day. One after the minute is used once EC2 has shown that it takes it.
import type { EC2Client, Filter } from '@aws-sdk/client-ec2';
import { type Instance, matchingInstances, matchingPages } from '../../shared/aws/instances.ts';
import { attempt, ifKnown } from '../../shared/read.ts';
import type { Context } from './context.ts';
import { type Listing, timePrefixes } from './launches.ts';

export type Search = {
  from: number;
  to: number;
  /** Left by an earlier search. */
  begun?: Listing;
  stop: AbortSignal;
  /** Gets any cluster's instances, and some that were launched outside the span. */
  visit(instance: Instance): void;
};

export type Searched = {
  /** Every launch before it was visited. */
  until: number;
  /** After `cut-short`, another run should go on at once. */
  outcome: 'done' | 'cut-short' | 'not-due';
  /** Where that run is to go on, if in the middle of a listing. */
  begun?: Listing;
};

const DAY_MS = 86_400_000;
/** Well above the sweeps' overlap, so that a run which reads one window gets further than the last. */
const WINDOW_MS = 20 * 60_000;
const ENOUGH_FOR_A_RUN = 1000;
/** A day's launches can be the whole fleet. */
const BY_DAY_EVERY_MS = 5 * 60_000;

export async function searchLaunches(context: Pick<Context, 'ec2' | 'memory'>, search: Search): Promise<Searched> {
  const { ec2, memory } = context;
  const { begun } = search;
  // EC2 does not say how long a token lasts, so a failure starts the search anew.
  const resumed = begun && ifKnown(await attempt('ec2:DescribeInstances', () => readOn(ec2, begun, search)));
  return resumed ?? (memory.filtersByMinute ? byMinute(ec2, search) : byDay(context, search));
}

async function byMinute(ec2: EC2Client, { from, to, stop, visit }: Search): Promise<Searched> {
  let until = from;
  let visited = 0;
  const count = (instance: Instance): void => {
    visit(instance);
    visited++;
  };
  while (until < to && visited < ENOUGH_FOR_A_RUN && !stop.aborted) {
    const end = Math.min(until + WINDOW_MS, to);
    const window = { prefixes: timePrefixes(until, end), until: end };
    const searched = await readOn(ec2, window, { from: until, stop, visit: count });
    if (searched.begun) return searched;
    until = end;
  }
  return { until, outcome: until < to ? 'cut-short' : 'done' };
}

async function byDay({ ec2, memory }: Pick<Context, 'ec2' | 'memory'>, search: Search): Promise<Searched> {
  const { from, to, stop, visit } = search;
  if (to - (memory.searchedByDayAt ?? 0) < BY_DAY_EVERY_MS) return { until: from, outcome: 'not-due' };
  const days = [from, Math.min(from + DAY_MS, to), to].map((time) => new Date(time).toISOString().slice(0, 11));
  const listing = { prefixes: [...new Set(days)], until: to };
  for await (const { instances, nextToken } of matchingPages(ec2, [launchedIn(listing.prefixes)])) {
    const [first] = instances;
    if (first && (await isFoundByItsMinute(ec2, first))) {
      memory.filtersByMinute = true;
      return byMinute(ec2, search);
    }
    for (const instance of instances) visit(instance);
    if (first) memory.searchedByDayAt = to;
    if (nextToken && stop.aborted) return { until: from, outcome: 'cut-short', begun: { ...listing, nextToken } };
    if (nextToken && first) return readOn(ec2, { ...listing, nextToken }, search);
  }
  return { until: to, outcome: 'done' };
}

/** Reads at least one page, so that every run gets further. */
async function readOn(ec2: EC2Client, listing: Listing, { from, stop, visit }: Omit<Search, 'to'>): Promise<Searched> {
  for await (const { instances, nextToken } of matchingPages(ec2, [launchedIn(listing.prefixes)], listing.nextToken)) {
    for (const instance of instances) visit(instance);
    if (nextToken && stop.aborted) return { until: from, outcome: 'cut-short', begun: { ...listing, nextToken } };
  }
  return { until: listing.until, outcome: 'done' };
}

async function isFoundByItsMinute(ec2: EC2Client, { InstanceId, LaunchTime }: Instance): Promise<boolean> {
  const time = LaunchTime?.getTime() ?? 0;
  const filters = [{ Name: 'instance-id', Values: [InstanceId] }, launchedIn(timePrefixes(time, time))];
  const first = await attempt('ec2:DescribeInstances', () => matchingInstances(ec2, filters).next());
  return ifKnown(first)?.done === false;
}

/** A start moves the launch time, so this finds those too. */
function launchedIn(prefixes: string[]): Filter {
  return { Name: 'launch-time', Values: prefixes.map((prefix) => `${prefix}*`) };
}
