//! From `TestUniformQueueResourceCalculation`, `TestMixedQueueResourceCalculation`,
//! `TestRMWebServicesCapacitySchedulerMixedMode` and `TestRMWebServicesCapacitySchedDynamicConfig`.

use serde_json::{Value, json};

use super::{CORES, MEMORY, queue, simulate};

/// A tree, and a column for each size of cluster. Amounts are `memory/cores`, and `<` brings in a
/// maximum. Where Hadoop's figure differs, it follows the `#`: Hadoop rounds a half by the order of
/// a hash map, and gives a queue with no memory no cores either.
const TREES: &str = "
percentages                         | 10240/20
  a         30%/30%                 | 3072/6
  a.a1      17%/17%                 | 522/1
  a.a1.a11  25%/25%                 | 130/0
  a.a1.a12  75%/75%                 | 391/0
  a.a2      83%/83%                 | 2549/4
  b         70%/70%                 | 7168/14

weights                             | 256000/40
  a         3w/3w                   | 85333/13
  a.a1      2w/2w                   | 34133/5
  a.a1.a11  5w/5w                   | 13128/2
  a.a1.a12  8w/8w                   | 21005/3
  a.a2      3w/3w                   | 51200/8
  b         6w/6w                   | 170667/27

absolutes                           | 256000/40 | 128000/20
  a         81920/10                | 81920/10  | 40960/5
  a.a1      51200/4                 | 51200/4   | 25600/2
  a.a1.a11  40960/2                 | 40960/2   | 20480/1
  a.a1.a12  10240/2                 | 10240/2   | 5120/1
  a.a2      30720/6                 | 30720/6   | 15360/3
  b         174080/30               | 174080/30 | 87040/15

nothing-remains                     | 16384/16
  a         30%/6w                  | 2486/9
  a.a1      1w/4                    | 622/4     # 621/4
  a.a1.a11  35%/25%                 | 217/1
  a.a1.a12  65%/75%                 | 404/3     # 403/3
  a.a2      3w/100%                 | 1864/5    # 1865/5
  b         8095/30%                | 8095/3
  b.b1      5w/3                    | 8095/3
  c         3w/4                    | 5803/4

warnings                            | 16384/16
  a         100%/6w                 | 8288/9    # 8288/12
  a.a1      2048/4                  | 2048/4
  a.a1.a11  1w/4                    | 0/4       # 0/0
  a.a1.a12  100%/100%               | 2048/0    # 2048/4
  a.a2      2048/100%               | 2048/5    # 2048/8
  b         8096/30%                | 8096/3    # 8096/4
  b.b1      10256/3                 | 8096/3
  c         3w/4                    | 0/4       # 0/0

no-memory                           | 16384/16
  a         100%/6w                 | 0/8       # 0/0
  b         16384/8                 | 16384/8

other-kind-of-maximum               | 16384/16
  a         50%/8 <16384/80%        | 8192/8 <16384/12
  b         6w/100% <16384/8        | 8192/8 <16384/8

cut-by-maximum                      | 16384/16
  a         50%/50%                 | 8192/8
  a.a1      100%/100% <8192/100%    | 8192/8 <8192/16
  a.a1.a11  50%/100% <16384/10%     | 4096/1 <8192/1
  a.a1.a12  50%/0%                  | 4096/0 <8192/16
  b         50%/50%                 | 8192/8

no-label                            | 5120/16
  a         2048/50%                | 2048/8
  a.a1      1024/70%                | 1024/5
  a.a2      1024/30%                | 1024/2
  b         3w/50%                  | 3072/8

label-x                             | 61440/60
  a         50%/3w                  | 30720/30
  a.a1      20480/10%               | 20480/0
  a.a2      10240/30                | 10240/30
  b         50%/50%                 | 30720/30

label-y                             | 20480/60
  a         8096/1w                 | 8096/42
  a.a1      6186/3w                 | 6186/21
  a.a2      3w/3w                   | 1910/21
  b         100%/30%                | 12384/18

label-z                             | 10240/15
  a         70%/11                  | 7168/11
  a.a1      90%/40%                 | 6451/4
  a.a2      10%/4w                  | 716/7
  b         30%/4                   | 3072/4

absolute-percentage                 | 16384/16 | 32768/32
  a         25%/25%                 | 0/0      | 4096/4
  b         16384/16                | 16384/16 | 16384/16
  b.b1      2048/2                  | 2048/2   | 2048/2
  b.b2      2048/2                  | 2048/2   | 2048/2
  b.b3      100%/100%               | 12288/12 | 12288/12
  c         75%/75%                 | 0/0      | 12288/12

absolute-weight                     | 16384/16 | 32768/32
  a         1w/1w                   | 0/0      | 4096/4
  b         16384/16                | 16384/16 | 16384/16
  b.b1      2048/2                  | 2048/2   | 2048/2
  b.b2      2048/2                  | 2048/2   | 2048/2
  b.b3      1w/1w                   | 12288/12 | 12288/12
  c         3w/3w                   | 0/0      | 12288/12

percentage-weight                   | 16384/16 | 32768/32
  a         1w/1w                   | 2048/2   | 4096/4
  b         50%/50%                 | 8192/8   | 16384/16
  b.b1      12.5%/12.5%             | 1024/1   | 2048/2
  b.b2      12.5%/12.5%             | 1024/1   | 2048/2
  b.b3      1w/1w                   | 6144/6   | 12288/12
  c         3w/3w                   | 6144/6   | 12288/12

all-three                           | 16384/16 | 32768/32
  a         1w/1w                   | 0/0      | 4096/4
  b         16384/16                | 16384/16 | 16384/16
  b.b1      50%/50%                 | 2048/2   | 2048/2
  b.b2      1w/1w                   | 2048/2   | 2048/2
  b.b3      12288/12                | 12288/12 | 12288/12
  c         75%/75%                 | 0/0      | 12288/12

all-three-mixed                     | 32768/32 | 16384/16
  a         1w/4                    | 4096/4   | 0/4       # 0/0
  b         16384/100%              | 16384/16 | 16384/0   # 16384/16
  b.b1      1w/1w                   | 2048/2   | 2048/0    # 2048/2
  b.b2      50%/2                   | 2048/2   | 2048/0    # 2048/2
  b.b3      12288/86%               | 12288/12 | 12288/0   # 12288/12
  c         3w/12                   | 12288/12 | 0/12      # 0/0

percentage-mode                     | 16384/16 | 32768/32
  a         12.5%/12.5%             | 2048/2   | 4096/4
  b         50%/50%                 | 8192/8   | 16384/16
  b.b1      12.5%/12.5%             | 1024/1   | 2048/2
  b.b2      12.5%/12.5%             | 1024/1   | 2048/2
  b.b3      75%/75%                 | 6144/6   | 12288/12
  c         37.5%/37.5%             | 6144/6   | 12288/12

absolute-mode                       | 16384/16 | 32768/32
  a         4096/4                  | 2048/2   | 4096/4
  b         16384/16                | 8192/8   | 16384/16
  b.b1      2048/2                  | 1024/1   | 2048/2
  b.b2      2048/2                  | 1024/1   | 2048/2
  b.b3      12288/12                | 6144/6   | 12288/12
  c         12288/12                | 6144/6   | 12288/12

weight-mode                         | 16384/16 | 32768/32
  a         4w/4w                   | 2048/2   | 4096/4
  b         16w/16w                 | 8192/8   | 16384/16
  b.b1      2w/2w                   | 1024/1   | 2048/2
  b.b2      2w/2w                   | 1024/1   | 2048/2
  b.b3      12w/12w                 | 6144/6   | 12288/12
  c         12w/12w                 | 6144/6   | 12288/12
";

fn amounts(text: &str) -> Value {
    let (memory, cores) = text.trim().split_once('/').unwrap();
    json!({MEMORY: memory, CORES: cores})
}

/// The minimum, and the maximum or else `otherwise`.
fn bounds(text: &str, otherwise: &str) -> [Value; 2] {
    let (minimum, maximum) = text.split_once('<').unwrap_or((text, otherwise));
    [minimum, maximum].map(amounts)
}

#[test]
fn trees_are_split_as_in_hadoop() {
    let (mut queues, mut expected) = (Vec::new(), Vec::new());
    for tree in TREES.trim().split("\n\n") {
        let uncommented = tree.lines().filter_map(|line| line.split('#').next());
        let rows: Vec<Vec<_>> = uncommented.map(|row| row.split('|').collect()).collect();
        for (column, cluster) in rows[0].iter().enumerate().skip(1) {
            let root = format!("{}-{column}", rows[0][0].trim());
            queues.push(queue(&root, json!({"capacity": amounts(cluster)})));
            for row in &rows[1..] {
                let (path, asked) = row[0].trim().split_once(' ').unwrap();
                let name = format!("{root}.{path}");
                let parent = name.rsplit_once('.').unwrap().0;
                let [capacity, maximum] = bounds(asked, "100%/100%");
                let spec =
                    json!({"parentName": parent, "capacity": capacity, "maxCapacity": maximum});
                queues.push(queue(&name, spec));
                expected.push((name, bounds(row[column], cluster)));
            }
        }
    }
    let decided = simulate(queues);
    for (name, bounds) in expected {
        let status = &decided[&name]["status"];
        let found = ["guaranteed", "maximum"].map(|field| status[field].clone());
        assert_eq!(found, bounds, "{name}");
    }
}
