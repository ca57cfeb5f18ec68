import { openFormat as openSoundFormat } from '../../src/formats/open-format.ts';

/** Stands in for the formats in one build: its writer loses the last row of each batch. */
export const openFormat: typeof openSoundFormat = async (...args) => {
  const format = await openSoundFormat(...args);
  return {
    startPart(sink) {
      const writer = format.startPart(sink);
      const write = writer.write.bind(writer);
      writer.write = (batch) => write({ ...batch, rows: batch.rows - 1 });
      return writer;
    },
  };
};
