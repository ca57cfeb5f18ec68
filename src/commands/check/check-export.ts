import type { TargetName } from '../../config/warehouses.ts';
import { redact } from '../../errors/redact.ts';
import { type ErrorReport, RivetError } from '../../errors/rivet-error.ts';
import type { Connection } from '../../extract/connection.ts';
import { rehearse } from '../../extract/rehearse.ts';
import type { Log } from '../../log/log.ts';
import { writtenFields } from '../../plan/describe-export.ts';
import { diagnose } from '../../plan/diagnose.ts';
import type { Diagnostic } from '../../plan/diagnostic.ts';
import { type ExportUnit, hasPartitionUnits } from '../../plan/unit.ts';
import type { StateDatabase } from '../../state/database.ts';
import type { Project } from '../project.ts';
import { storedUnits } from '../state-units.ts';
import { type TypeReport, typeReport } from './type-report.ts';

/** One line of `check --json`. Other programs read this: fields are only ever added. */
export interface ExportCheck extends Partial<TypeReport> {
  export: string;
  /** Absent, with the types, when the export cannot be planned. */
  diagnostic?: Diagnostic;
  /** Why a run would be refused. */
  error?: ErrorReport;
}

interface CheckContext {
  project: Project;
  state: StateDatabase;
  connection: Connection;
  target?: TargetName;
  strict: boolean;
}

/** Never rejects: a refusal is reported beside whatever was learnt before it. */
export async function checkExport(unit: ExportUnit, context: CheckContext): Promise<ExportCheck> {
  const { project, state, connection, strict, target = unit.settings.target } = context;
  const checked: ExportCheck = { export: unit.name };
  try {
    await connection.use(async (source) => {
      const { diagnostic, ...survey } = await diagnose(source, unit, state);
      const fields = writtenFields(survey.shape);
      Object.assign(checked, typeReport(unit.name, fields, { target, strict }), { diagnostic });
      const log: Log = (level, message) =>
        level === 'warn'
          ? diagnostic.warnings.push({ severity: 'low', message: redact(message) })
          : project.log(level, message);
      await rehearse(source, await unitWithProgress(unit, context), survey, { state, flags: { strict }, log });
    });
    if (strict && checked.target_failures) throw unfitForTarget(checked);
    return checked;
  } catch (thrown) {
    const error = RivetError.from(thrown).toJSON();
    return { ...checked, error: { ...error, message: redact(error.message) } };
  }
}

/** Partitions keep progress one by one, under the same settings, so the last stands for them all. */
async function unitWithProgress(unit: ExportUnit, { project, state }: CheckContext): Promise<ExportUnit> {
  if (!hasPartitionUnits(unit.settings)) return unit;
  return (await storedUnits(project, state, unit.name)).at(-1) ?? unit;
}

function unfitForTarget({ target, columns = [] }: ExportCheck): RivetError {
  const unfit = columns.filter(({ target_status: status }) => status === 'fail');
  const named = unfit.map(({ column, rivet_type: type }) => `'${column}' (${type})`).join(', ');
  return new RivetError(
    'TYPE_UNSAFE_MAPPING',
    `--strict refuses ${named}, which ${target} cannot hold. Set \`types: portable\`, or declare another type for each under \`columns\`.`,
  );
}
