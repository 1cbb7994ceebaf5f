#!/usr/bin/env bash
# Every message that docs/troubleshooting.md quotes is in a string of src/. The page quotes messages in the code spans of
# its third-level headings and of its tables' first column. In one, "..." stands for anything.

set -euo pipefail
cd "$(dirname "$0")/../.."

# One string to a line, with adjacent literals joined.
strings=$(find src -type f -exec cat {} + | sed -z -E 's/"[ \\]*\n *"//g' | grep -oE '"([^"\\]|\\.)*"')

quoted_messages() {
    sed -n -E '/^### /p; s/^\|([^|]*)\|.*/\1/p' docs/troubleshooting.md | awk -F '`' '{ for (i = 2; i < NF; i += 2) print $i }'
}

count=0 status=0
while read -r message; do
    if ! grep -qP -- "\\Q${message//.../\\E.*\\Q}\\E" <<<"$strings"; then
        echo "docs/troubleshooting.md quotes '$message', which is in no string of src/" >&2
        status=1
    fi
    count=$((count + 1))
done < <(quoted_messages)

echo "checked $count messages"
((count > 0 && status == 0))
