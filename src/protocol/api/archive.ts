import { z } from 'zod'
import { type RunKey, runKeySchema as run } from '../ids'
import { returns } from './endpoint'

export const EXPORT_FORMATS = ['html', 'md', 'json'] as const
export type ExportFormat = (typeof EXPORT_FORMATS)[number]

export const archiveApi = {
  /** Writes the run's conversation, with all that it set off, to `file`. Without one, returns the text. */
  exportRun: returns<string | null>('read')(
    z.object({ run, format: z.enum(EXPORT_FORMATS), file: z.string().min(1).optional() }),
  ),
  /** Adds a JSON export as a new conversation. It goes to `project`, unless it names a folder that has conversations here. */
  importRun: returns<RunKey>('owner')(z.object({ file: z.string().min(1), project: z.string().min(1).optional() })),
  /** What the history takes on disk, the copies kept for undo included. */
  storage: returns<{ bytes: number; snapshotBytes: number; conversations: number }>('read')(z.object({})),
}
