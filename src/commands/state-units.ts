import { sourceKey } from '../config/endpoint.ts';
import { RivetError } from '../errors/rivet-error.ts';
import { type ExportUnit, hasPartitionUnits, partitionNamed } from '../plan/unit.ts';
import type { StateDatabase } from '../state/database.ts';
import { exportNames } from '../state/runs.ts';
import { type Project, selectExports, unknownExport } from './project.ts';

/** The export of this name, or the partition of one, as `<export>__<period>`. */
export function unitNamed(project: Project, name: string): ExportUnit {
  if (isGroup(project, name)) {
    const [{ name: example }] = selectExports(project, name);
    throw new RivetError(
      'CLI_EXPORT_UNKNOWN',
      `'${name}' stands for many tables. Name one of them, such as ${example}.`,
    );
  }
  const wholes = selectExports(project, undefined);
  const unit =
    wholes.find((whole) => whole.name === name) ?? wholes.flatMap((whole) => partitionNamed(whole, name) ?? [])[0];
  if (!unit) throw unknownExport(project.config, name);
  return unit;
}

/** As `unitNamed`, or the tables of the group of this name. */
export function unitsNamed(project: Project, name: string): ExportUnit[] {
  return isGroup(project, name) ? selectExports(project, name) : [unitNamed(project, name)];
}

/** The named export or all of them, each partitioned one standing for those of its partitions that have run. */
export async function storedUnits(
  project: Project,
  state: StateDatabase,
  name: string | undefined,
  { anySource = false } = {},
): Promise<ExportUnit[]> {
  const selected = name === undefined ? selectExports(project, undefined) : unitsNamed(project, name);
  const isParent = (unit: ExportUnit): boolean => unit.partition === undefined && hasPartitionUnits(unit.settings);
  const names = selected.some(isParent)
    ? await exportNames(state, anySource ? undefined : sourceKey(project.config.source))
    : [];
  return selected.flatMap((unit) =>
    isParent(unit) ? names.flatMap((stored) => partitionNamed(unit, stored) ?? []) : unit,
  );
}

function isGroup({ config }: Project, name: string): boolean {
  return config.groups.some((group) => group.name === name);
}
