import type { Contender, Scenario } from '../comparison.ts';
import { rivet } from '../contenders.ts';
import { postgresFixtures } from '../fixtures/postgres.ts';

const ROWS_PER_SLICE = 100;

export const scenario: Scenario = async (scale) => {
  const { source } = await postgresFixtures(scale);
  const sliced = (count: number): Contender =>
    rivet(`${count} slices`, count * ROWS_PER_SLICE, source, {
      query: `SELECT * FROM narrow WHERE id <= ${count * ROWS_PER_SLICE}`,
      mode: 'chunked',
      chunk_column: 'id',
      chunk_size: ROWS_PER_SLICE,
      chunk_checkpoint: true,
    });
  const count = Math.ceil(1000 * scale);
  const [few, many] = [sliced(count), sliced(10 * count)];
  return [
    {
      title: 'Many checkpointed slices',
      contenders: [few, many],
      repeats: 1,
      // Linear is 10; the rest is the noise of the method.
      targets: (of) => [{ what: 'time for ten times the slices', value: of(many).wall / of(few).wall, atMost: 11.5 }],
    },
  ];
};
