import type { Prefixes } from '../dataset/prefixes.ts';
import { RivetError } from '../errors/rivet-error.ts';
import { periodOf } from '../plan/calendar.ts';
import { followsCursor } from '../plan/method.ts';
import { commandFor, type ExportUnit, hasPartitionUnits, partitionNamed } from '../plan/unit.ts';
import { destinationKey, type Location, locate } from '../state/location.ts';
import { listProgressNamed } from '../state/progress.ts';

/** Each period's cursor is a position among that period's rows. Under other periods, rows would come a second time. */
export async function admitPartitioning(
  wholeOrPartition: ExportUnit,
  { owner, target, location: present, context }: Prefixes,
): Promise<void> {
  const { settings } = wholeOrPartition;
  if (!settings.partition || !hasPartitionUnits(settings) || !followsCursor(settings.strategy)) return;
  const { column, granularity } = settings.partition;
  const parent = { ...wholeOrPartition, name: settings.name };
  const stem = `${parent.name}__`;
  for (const stored of await listProgressNamed(context.state, stem, owner.source)) {
    const unit = partitionNamed(parent, stored.owner.export);
    if (!unit || !stored.progress.identity || stored.location.template !== present.template) continue;
    const label = unit.name.slice(stem.length);
    const isPeriod = label === 'null' || label.length === periodOf(0, granularity).label.length;
    const expected = locate(target.template, { ...target.values, partition: unit.partition });
    if (isPeriod && undated(stored.location) === undated(expected)) continue;
    throw new RivetError(
      'STATE_PARTITIONING_CHANGED',
      `'${parent.name}' has a cursor in ${stored.location.destination.path}, which is no partition of ${column} by ` +
        `${granularity}, so this run would repeat rows. Undo the change, or export everything again after ` +
        `\`${commandFor('state reset', parent)}\`.`,
    );
  }
}

function undated({ destination }: Location): string {
  return destinationKey(destination).replace(/\d{4}-\d\d-\d\d/g, '');
}
