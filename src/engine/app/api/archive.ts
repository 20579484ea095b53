import { lstat, readdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { archiveApi, ExportFormat } from '../../../protocol/api/archive'
import type { Served } from '../../../protocol/api/endpoint'
import { messageOf, Refusal } from '../../../protocol/errors'
import { oneLine } from '../../../protocol/text'
import type { Archive } from '../../features/archive/format'
import { gather } from '../../features/archive/gather'
import { outline } from '../../features/archive/outline'
import { STORE_FILE } from '../../store/open'
import type { Core } from '../core'
import { storedProject } from './projects'

async function render(archive: Archive, format: ExportFormat): Promise<string> {
  if (format === 'json') return `${JSON.stringify(archive, null, 2)}\n`
  const renderer =
    format === 'html'
      ? (await import('../../features/archive/html')).renderHtml
      : (await import('../../features/archive/markdown')).renderMarkdown
  return renderer(outline(archive))
}

async function sizeOf(path: string): Promise<number> {
  const stats = await lstat(path).catch(() => undefined)
  if (!stats?.isDirectory()) return stats?.size ?? 0
  const sizes = await Promise.all((await readdir(path).catch(() => [])).map((name) => sizeOf(join(path, name))))
  return sizes.reduce((a, b) => a + b, 0)
}

export function serveArchive({
  store,
  config,
  ownership,
}: Pick<Core, 'store' | 'config' | 'ownership'>): Served<typeof archiveApi> {
  return {
    async exportRun({ run, format, file }) {
      // A key may have been set up after it got into a message.
      const archive = config.redactAll(store.snapshot(() => gather(store, run)))
      const text = await render(archive, format)
      if (file === undefined) return text
      await writeFile(file, text).catch((error) =>
        Promise.reject(new Refusal(`The export could not be written. ${messageOf(error)}`)),
      )
      return null
    },

    async importRun({ file, project: fallback }) {
      const [{ readArchive }, { restore }] = await Promise.all([
        import('../../features/archive/read'),
        import('../../features/archive/restore'),
      ])
      const archive = await readArchive(file, (part) => config.redactAll(part))
      // The file must not choose where its agent may read and write.
      const named = archive.runs[0]?.project ?? ''
      const isKnown = store.conversations.list(named, 1).length > 0
      const project = isKnown ? named : storedProject(fallback)
      if (!project)
        throw new Refusal(
          `Open the folder that this conversation belongs in, then import it. It was made in ${oneLine(named, 200)}.`,
        )
      return ownership.create((tx, tree) => restore(tx, config, archive, tree, project))
    },

    async storage() {
      const sizes = await Promise.all(
        ['snapshots', 'discarded', STORE_FILE, `${STORE_FILE}-wal`].map((name) => sizeOf(join(config.home, name))),
      )
      const total = (some: number[]) => some.reduce((a, b) => a + b)
      return {
        bytes: total(sizes),
        snapshotBytes: total(sizes.slice(0, 2)),
        conversations: store.conversations.count(),
      }
    },
  }
}
