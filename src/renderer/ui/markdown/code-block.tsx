import { lazy, Suspense, useDeferredValue } from 'react'
import { Clipped } from './clipped'
import { CopyButton } from './copy-button'

const Highlighted = lazy(() => import('./highlighted'))

/** Longer code stays plain, which keeps streaming it cheap. */
const MAX_HIGHLIGHTED = 12_000

export function CodeBlock({ code, language }: { code: string; language: string | undefined }) {
  return (
    <div className="card overflow-hidden">
      <div className="flex h-7 items-center justify-between border-b pr-1 pl-3 text-muted text-xs">
        <span className="truncate">{language ?? 'text'}</span>
        <CopyButton text={code} label="Copy code" />
      </div>
      <pre className="flex flex-col overflow-x-auto px-3 py-2 text-sm">
        <Clipped text={useDeferredValue(code)}>
          {(shown) => (
            <code>
              <Suspense fallback={shown}>
                {language && shown.length <= MAX_HIGHLIGHTED ? <Highlighted code={shown} language={language} /> : shown}
              </Suspense>
            </code>
          )}
        </Clipped>
      </pre>
    </div>
  )
}
