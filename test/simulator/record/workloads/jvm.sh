exec java -Xmx512m "${0%/*}/Sessions.java"
