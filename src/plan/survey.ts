import type { Log } from '../log/log.ts';
import type { Shape, Source } from '../sources/source.ts';
import { describeExport } from './describe-export.ts';
import { chooseMethod, type Estimate, type Method } from './method.ts';
import type { ExportUnit } from './unit.ts';

/** What an export reads, and by which method. */
export interface Survey {
  shape: Shape;
  estimate: Estimate;
  method: Method;
}

/** The first step of a run, a check and a plan alike. It asks the catalog only. */
export async function survey(source: Source, { settings, where, seal }: ExportUnit, log: Log): Promise<Survey> {
  const shape = await describeExport(source, settings);
  const estimate = seal?.estimate ?? (await source.estimate({ shape, where }));
  return { shape, estimate, method: chooseMethod(settings.strategy, shape, estimate, log) };
}
