# Writes OUTPUT, a C file with a digest of the files that LIST names. Cache keys hold it, so that two builds with one
# version number share no translations unless they have the same source.
file(STRINGS ${LIST} files ENCODING UTF-8)
set(digests "")
foreach(file ${files})
    file(SHA1 ${file} digest)
    string(APPEND digests ${digest})
endforeach()
string(SHA1 digest "${digests}")
file(WRITE ${OUTPUT} "extern const char source_digest[];\nconst char source_digest[] = \"${digest}\";\n")
