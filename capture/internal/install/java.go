package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/capture/internal/runners"
	"github.com/tracegap/tracegap/internal/atomicfile"
)

const (
	tensorFlowJavaVersion = "1.1.0"
	minJava               = 11 // the oldest version of Java that the runner compiles with

	// copyJars is the Maven goal that copies a project's dependencies into a
	// folder.
	copyJars = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
	// pomTemplate is a Maven project that depends on TensorFlow Java. It takes the
	// version and the classifier.
	pomTemplate = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tracegap</groupId><artifactId>runner</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.tensorflow</groupId><artifactId>tensorflow-core-api</artifactId><version>%[1]s</version>
    </dependency>
    <dependency>
      <groupId>org.tensorflow</groupId><artifactId>tensorflow-core-native</artifactId><version>%[1]s</version>
      <classifier>%[2]s</classifier>
    </dependency>
  </dependencies>
</project>
`
)

var (
	// classifiers gives Maven's name for each platform that TensorFlow Java is
	// built for.
	classifiers = map[string]string{"linux/amd64": "linux-x86_64", "linux/arm64": "linux-arm64", "darwin/arm64": "macosx-arm64"}
	// mavenProgress matches the lines of Maven's output that the user is told
	// about.
	mavenProgress = regexp.MustCompile(`Downloading from .*/(tensorflow-[^/]*\.jar)`)
	javacVersion  = regexp.MustCompile(`javac (?:1\.)?(\d+)`)
)

// TensorFlowJava returns the component for TensorFlow Java's jars, or nil if the
// user has their own.
func (e *Env) TensorFlowJava() *Component {
	if e.Own.Classpath != "" {
		return nil
	}
	dir, cuda := e.chooseBuild(TensorFlow, "tensorflow-java-"+tensorFlowJavaVersion)
	// Disk includes the native libraries, which the first run unpacks.
	c := &Component{
		Title: "TensorFlow Java " + tensorFlowJavaVersion, Dir: dir,
		Download: 190 * megabyte, Disk: 900 * megabyte, provides: "lib", gpuError: e.gpuError(TensorFlow),
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if e.target != nil {
		platform = "linux/" + e.target.Arch
	}
	classifier := classifiers[platform]
	if cuda {
		c.Title, classifier = c.Title+" for GPUs", classifier+"-gpu"
		c.Download, c.Disk = 560*megabyte, 1800*megabyte
	}
	c.check = func(context.Context) error {
		if classifier == "" {
			return fmt.Errorf("%s has no build for %s; point --classpath at your own", c.Title, platform)
		}
		if err := CheckMaven(); err != nil {
			return fmt.Errorf("%w, or point --classpath at the jars", err)
		}
		return nil
	}
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		if e.kit != nil {
			return copyFiles(e.kit.Files(kit.Jars), c.Path())
		}
		return downloadJars(ctx, classifier, c.Path(), scratch, task)
	}
	c.requirements = []string{"org.tensorflow:tensorflow-core-native:" + tensorFlowJavaVersion + ":" + classifier}
	c.checkDownload = CheckMaven
	c.download = func(ctx context.Context, m *KitMaker) error {
		return downloadJars(ctx, classifier, filepath.Join(m.draft.Dir, kit.Jars), m.draft.Scratch, m.task)
	}
	return c
}

// CheckMaven returns an error if TensorFlow Java cannot be downloaded for lack of Maven.
func CheckMaven() error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return errors.New("fetching TensorFlow Java needs Maven, and mvn is not on the PATH; install it (on Debian or Ubuntu: apt install maven)")
	}
	return nil
}

// downloadJars has Maven copy TensorFlow Java, and the jars that it depends on, into dir.
func downloadJars(ctx context.Context, classifier, dir, scratch string, task *progress.Task) error {
	if err := os.WriteFile(filepath.Join(scratch, "pom.xml"), fmt.Appendf(nil, pomTemplate, tensorFlowJavaVersion, classifier), 0o666); err != nil {
		return err
	}
	task.Stage("starting Maven")
	// Maven is given only relative paths, because Java may misread others in some locales.
	mvn := child.Command(ctx, "mvn", "--batch-mode", "--strict-checksums", "-Dmaven.repo.local=repository", copyJars, "-DoutputDirectory=jars")
	mvn.Dir = scratch
	err := child.Run(mvn, func(line string) {
		if m := mavenProgress.FindStringSubmatch(line); m != nil {
			task.Stage("downloading %s", m[1])
		}
	})
	if err != nil {
		return err
	}
	return os.Rename(filepath.Join(scratch, "jars"), dir)
}

// copyFiles copies files into a new folder.
func copyFiles(files []string, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	for _, file := range files {
		source, err := os.Open(file)
		if err != nil {
			return err
		}
		err = atomicfile.Write(filepath.Join(dir, filepath.Base(file)), func(w io.Writer) error {
			_, err := io.Copy(w, source)
			return err
		})
		if source.Close(); err != nil {
			return err
		}
	}
	return nil
}

// A JDK is a Java compiler and the virtual machine beside it.
type JDK struct {
	bin     string
	Version int
}

// FindJDK returns a JDK that is recent enough. It looks in JAVA_HOME, and then on
// the PATH.
func FindJDK(ctx context.Context) (JDK, error) {
	problem := "javac is not on the PATH"
	candidates := []string{"javac"}
	if home := os.Getenv("JAVA_HOME"); home != "" {
		candidates = []string{filepath.Join(home, "bin", "javac"), "javac"}
	}
	for _, name := range candidates {
		out, _ := child.Command(ctx, name, "-version").CombinedOutput()
		m := javacVersion.FindSubmatch(out)
		if m == nil {
			continue
		}
		version, _ := strconv.Atoi(string(m[1]))
		if version < minJava {
			problem = fmt.Sprintf("%s is version %d", name, version)
			continue
		}
		path, err := exec.LookPath(name)
		if target, linkErr := filepath.EvalSymlinks(path); linkErr == nil && exists(filepath.Join(filepath.Dir(target), "java")) {
			path = target // the java on the PATH may be of another version
		}
		return JDK{filepath.Dir(path), version}, err
	}
	return JDK{}, fmt.Errorf("the java runner needs a JDK of version %d or later, and %s; "+
		"install one (on Debian or Ubuntu: apt install default-jdk-headless maven)", minJava, problem)
}

// Classpath returns the class path that has TensorFlow Java: the user's, or the
// cache's.
func (e *Env) Classpath() (string, error) {
	if c := e.TensorFlowJava(); c != nil {
		return filepath.Join(c.Path(), "*"), nil
	}
	for _, entry := range filepath.SplitList(e.Own.Classpath) {
		if path := strings.TrimSuffix(entry, "*"); path != "" && !exists(path) {
			return "", fmt.Errorf("%s: no such jar or folder, in --classpath", entry)
		}
	}
	return e.Own.Classpath, nil
}

// CheckJava returns an error if there is no JDK, or if the user's class path
// lacks TensorFlow Java.
func (e *Env) CheckJava(ctx context.Context) error {
	jdk, err := FindJDK(ctx)
	if err != nil || e.Own.Classpath == "" {
		return err
	}
	classpath, err := e.Classpath()
	if err == nil && child.Command(ctx, filepath.Join(jdk.bin, "javap"), "-cp", classpath, "org.tensorflow.Result").Run() != nil {
		err = fmt.Errorf("%s: this class path has no TensorFlow Java 1.0 or later; for a folder of jars, write 'folder/*'", classpath)
	}
	return err
}

// JavaRunner compiles the runner, whose source is in dir, and returns its command line.
func (e *Env) JavaRunner(ctx context.Context, dir string) ([]string, error) {
	jdk, err := FindJDK(ctx)
	if err != nil {
		return nil, err
	}
	classpath, err := e.Classpath()
	if err != nil {
		return nil, err
	}
	javac := child.Command(ctx, filepath.Join(jdk.bin, "javac"), "-proc:none", "-Xmaxerrs", "1", "-cp", classpath, "-d", dir, filepath.Join(dir, runners.Java))
	if err := child.Run(javac, nil); err != nil {
		return nil, fmt.Errorf("%s: the java runner does not compile against this class path, which must hold TensorFlow Java 1.0 or later: %w", classpath, err)
	}

	argv := []string{filepath.Join(jdk.bin, "java"), "-XX:-UsePerfData", "-XX:ErrorFile=" + filepath.Join(dir, "jvm-crash.log")}
	if c := e.TensorFlowJava(); c != nil {
		argv = append(argv, "-Dorg.bytedeco.javacpp.cachedir="+filepath.Join(c.Dir, "native"))
	}
	if jdk.Version >= 22 {
		argv = append(argv, "--enable-native-access=ALL-UNNAMED")
	}
	return append(argv, "-cp", dir+string(os.PathListSeparator)+classpath, strings.TrimSuffix(runners.Java, ".java")), nil
}
