import { useVirtualizer } from '@tanstack/react-virtual'
import { Check, MessageSquare } from 'lucide-react'
import { memo, useEffect, useMemo, useRef } from 'react'
import { showInvisible } from '../../../protocol/text'
import { useTree } from '../../state/tree'
import type { ShownFile } from './rows'

const ROW = 26

export function Size({ added = 0, removed = 0 }: { added?: number; removed?: number }) {
  return (
    <span className="flex shrink-0 gap-1.5 text-sm tabular-nums">
      {added > 0 && <span className="text-accent">+{added}</span>}
      {removed > 0 && <span className="text-danger">−{removed}</span>}
    </span>
  )
}

const folderOf = ({ path }: ShownFile) => path.slice(0, path.lastIndexOf('/') + 1)

function Folder({ file }: { file: ShownFile }) {
  const worktree = useTree(({ runs }) => (runs.get(file.place)?.parent ? runs.get(file.place)?.label : undefined))
  const name = [worktree, showInvisible(folderOf(file).slice(0, -1))].filter(Boolean).join(': ')
  return (
    <p title={name} className="truncate px-2 text-muted text-sm leading-[26px]">
      {name}
    </p>
  )
}

interface Props {
  files: ShownFile[]
  current?: string
  onChoose: (key: string) => void
}

/** The files under their folders. */
export const FileTree = memo(({ files, current, onChoose }: Props) => {
  const scroller = useRef<HTMLElement>(null)
  const startsInWorktree = useTree(({ runs }) => Boolean(files[0] && runs.get(files[0].place)?.parent))
  const rows = useMemo(
    () =>
      files.flatMap((file, index) => {
        const above = files[index - 1]
        const opens = above
          ? above.place !== file.place || folderOf(above) !== folderOf(file)
          : startsInWorktree || folderOf(file)
        return [...(opens ? [{ file, isFolder: true }] : []), { file, isFolder: false }]
      }),
    [files, startsInWorktree],
  )
  const list = useVirtualizer({ count: rows.length, getScrollElement: () => scroller.current, estimateSize: () => ROW })
  const at = rows.findIndex(({ file, isFolder }) => !isFolder && file.key === current)
  useEffect(() => {
    if (at >= 0) list.scrollToIndex(at)
  }, [at, list])

  return (
    <nav ref={scroller} aria-label="Changed files" className="h-full overflow-y-auto px-2">
      <div className="relative my-2" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const { file, isFolder } = rows[index] as (typeof rows)[number]
          return (
            <div key={`${isFolder} ${file.key}`} className="absolute inset-x-0" style={{ top: start }}>
              {isFolder ? (
                <Folder file={file} />
              ) : (
                <button
                  type="button"
                  title={file.path}
                  aria-current={index === at}
                  className={`flex h-[26px] w-full items-center gap-1.5 rounded-md pr-2 text-left text-[12.5px] hover:bg-hover aria-[current=true]:bg-selected ${folderOf(file) ? 'pl-4' : 'pl-2'} ${file.isViewed ? 'text-muted' : ''}`}
                  onClick={() => onChoose(file.key)}
                >
                  {file.isViewed && <Check size={12} role="img" aria-label="Viewed" className="shrink-0" />}
                  <span className="flex-1 truncate">{showInvisible(file.path.slice(folderOf(file).length))}</span>
                  {file.remarks.length > 0 && <MessageSquare size={11} aria-hidden className="shrink-0 text-muted" />}
                  <Size added={file.diff?.added} removed={file.diff?.removed} />
                </button>
              )}
            </div>
          )
        })}
      </div>
    </nav>
  )
})
